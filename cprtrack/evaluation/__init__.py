"""How good a model or a tracking result is, against labels or a reference."""
