"""What a model looks at: heat maps, features and prototypes."""
