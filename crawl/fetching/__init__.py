"""Fetching: good conduct towards each host, the Scrapy spider, and what each response means."""
