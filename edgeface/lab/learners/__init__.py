"""The parts of the methods that are fitted, as scikit-learn estimators."""
