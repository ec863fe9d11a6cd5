-- A fragment: for each code, how many of some cases have it, and how many of those are of a class.
SELECT code, sum(n) AS n, sum(p) AS p
FROM (SELECT unnest(codes) AS code, n, if(class = $concept, n, 0) AS p FROM $cases WHERE $selected)
GROUP BY code
