"""Fetching: politeness towards each host, the Scrapy spider, and what each response means."""
