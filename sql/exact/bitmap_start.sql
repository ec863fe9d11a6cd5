-- The sets of one class as bitmaps. They are variables, which a query takes as constants.
--
-- `blocks` and `outside` have a bit for each row of the table. Choosing a pair looks only at the
-- goal, so `goal` and `blocks_in_b` are shorter, with a bit for each row of B.
SET VARIABLE blocks_in_b = ($blocks_in_b);

SET VARIABLE goal = ~bitstring('0', $size);

SET VARIABLE outside = (
    SELECT ~bitstring_agg(bit, 0, $rows - 1) FROM bits SEMI JOIN approximation USING (id)
);
