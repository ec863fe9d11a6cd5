-- Removes S from E.
SET VARIABLE e = xor(getvariable('e'), list_reduce(
    list_select(getvariable('blocks'), [$places]::INTEGER[]), lambda a, b: a & b, getvariable('e')
));
