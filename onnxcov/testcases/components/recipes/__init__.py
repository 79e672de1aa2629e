"""How to give an operator operands that fit the tensor before it: one short function for each."""
