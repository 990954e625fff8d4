"""LIQUID (Lee, Kim and Kang, 2023): list questions generated from unlabelled passages."""
