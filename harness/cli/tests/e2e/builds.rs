//! .

tests![];
