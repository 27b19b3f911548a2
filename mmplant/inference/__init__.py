"""Prediction and scoring with a trained model."""
