"""Durable work: what is stored of a delivery, and how runners share it out."""
