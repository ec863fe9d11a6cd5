-- The whole table's firing patterns, of which about {most} at most reach Python. Past that, a rare
-- pattern is kept by chance, and then stands for those of its class that are not.
WITH known AS (
    SELECT concept, {words} sum({measure}) AS n, hash(hash({words} concept)) / 2 ** 64 AS die
    FROM patterns
    WHERE concept < {classes} AND {measure} > 0
    GROUP BY ALL
),
floors AS (
    SELECT concept, if(sum(count(*)) OVER () > {most}, sum(n) * count(*) OVER () / {most}, 0) AS floor
    FROM known
    GROUP BY concept
)
SELECT concept, {words} greatest(n, floor)::DOUBLE AS n
FROM known JOIN floors USING (concept)
WHERE die * floor < n
ORDER BY ALL
