"""Calendars, mail and schedules, read into plain values. Everything here blocks.

The modules import their libraries, so import them where they are used, not at start.
"""
