// Package page tests the debug endpoint of a running server: its metrics, and its page in headless Chromium.
package page
