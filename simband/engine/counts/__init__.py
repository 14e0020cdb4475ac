"""The counts engine. Between two refreshes decisions are independent, so it draws only totals."""
