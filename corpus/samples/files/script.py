def sample(value):
    """Doubles a number."""
    return value * 2


print(sample(21))
