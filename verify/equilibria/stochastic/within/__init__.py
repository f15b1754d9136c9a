"""A profile of a stochastic game whose NashConv is within an epsilon, found in floats throughout."""
