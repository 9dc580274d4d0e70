"""Stine's auction: experts bid alpha-wealth to have their candidates tested."""
