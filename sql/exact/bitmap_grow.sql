-- Step 1 of LEM2 on bitmaps: a row for each pair chosen. A pair is named by its rank here, so the
-- first of several with the largest |[t] ∩ g| is the one that the tie-break prefers.
WITH RECURSIVE steps(taken, g, outside) AS (
    SELECT []::INTEGER[], getvariable('goal'), getvariable('outside')
    UNION ALL
    SELECT list_append(taken, t), g & getvariable('blocks_in_b')[t],
           outside & getvariable('blocks')[t]
    FROM (
        SELECT *, list_position(supports, nullif(list_max(supports), 0)) AS t
        FROM (
            SELECT *, [if($barred, 0, bit_count(block & g))
                       FOR block, rank IN getvariable('blocks_in_b')] AS supports
            FROM steps WHERE bit_count(outside) > 0
        )
    )
    WHERE t > 0
)
SELECT taken, bit_count(outside) = 0 FROM steps ORDER BY len(taken) DESC LIMIT 1;
