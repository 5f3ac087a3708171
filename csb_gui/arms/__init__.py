"""The editable arm table and its panel."""
