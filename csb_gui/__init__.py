"""The graphical user interface of CSB Lab."""
