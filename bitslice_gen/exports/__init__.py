"""The same compiled program in the forms that other tools take. Each is a set of templates."""
