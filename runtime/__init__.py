"""Everything that imports Ray and torch: `verify` and `checkpoint`."""
