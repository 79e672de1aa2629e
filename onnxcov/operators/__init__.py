"""Facts about operators: names, families, element types and schemas."""
