"""Cards, rules, deals and positions, and their forms as arrays and as text."""
