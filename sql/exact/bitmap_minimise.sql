-- Step 2 of LEM2 on bitmaps: drop each pair in turn if the others leave no case outside B.
-- `outside` is the cases outside B that the pairs kept so far admit.
WITH RECURSIVE steps(kept, later, outside) AS (
    SELECT []::INTEGER[], [$taken], getvariable('outside')
    UNION ALL
    SELECT if(needed, list_append(kept, later[1]), kept), later[2:],
           if(needed, outside & getvariable('blocks')[later[1]], outside)
    FROM (
        SELECT *, bit_count(list_reduce(
                   list_select(getvariable('blocks'), later[2:]), lambda a, b: a & b, outside
               )) > 0 AS needed
        FROM steps WHERE len(later) > 0
    )
)
SELECT kept FROM steps WHERE len(later) = 0;
