"""Versions, manifests, verification, differences and signatures."""
