-- Each rule's strength and domain size.
SELECT rule, coalesce(sum(n) FILTER (class = concept), 0)::BIGINT, sum(n)::BIGINT
FROM coverage JOIN cases USING (id)
GROUP BY rule;
