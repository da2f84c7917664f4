"""Neural networks. `catalogue`, `chips` and `batches` need no torch; the other modules do."""
