-- Each rule's strength and domain size in each period, for every learner and every command.
-- The braces hold the coverage sets, as rows of (period, concept, rule, n). $1 is each rule's class.
WITH firings(period, concept, rule, n) AS ({firings})
SELECT period, rule,
       coalesce(sum(n) FILTER (concept = ($1::INTEGER[])[rule + 1]), 0) AS strength,
       sum(n) AS domain_size
FROM firings
GROUP BY period, rule
