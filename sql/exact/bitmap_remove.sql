-- Step 3 of LEM2 on bitmaps: remove [T] from G.
SET VARIABLE goal = xor(getvariable('goal'), list_reduce(
    list_select(getvariable('blocks_in_b'), [$taken]::INTEGER[]),
    lambda a, b: a & b,
    getvariable('goal')
));

SELECT bit_count(getvariable('goal'));
