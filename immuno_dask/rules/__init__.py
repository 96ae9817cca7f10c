"""Short rules in disjunctive normal form: what they say, and how they are found."""
