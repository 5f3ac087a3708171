"""The product's name and version."""

PRODUCT_NAME = "CSB Lab"
VERSION = "3.1.0"
