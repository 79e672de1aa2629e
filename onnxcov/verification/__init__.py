"""Running whole models: the verdict, the first node that differs, and the check of a lowered model."""
