-- What PRISM's search on bitmaps needs for every class. Both lists are in pair order.
SET VARIABLE blocks = ($blocks);

-- The attribute that each symbolic pair uses up, and 0 for a half-interval.
SET VARIABLE uses = (SELECT list(if(operator = '=', attribute, 0) ORDER BY place) FROM pairs);
