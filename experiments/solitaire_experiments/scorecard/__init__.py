"""The benchmark: fixed deals, one scorecard, and the reference results that ship."""
