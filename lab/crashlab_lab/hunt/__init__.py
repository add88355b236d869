"""`crashlab hunt`: finding the failure that no scenario was written for."""
