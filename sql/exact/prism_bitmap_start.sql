-- Starts on a class, with E = all cases.
SET VARIABLE concept = (
    SELECT bitstring_agg(bit, 0, $rows - 1) FROM bits JOIN cases USING (id) WHERE class = $concept
);

SET VARIABLE e = ~bitstring('0', $rows);
