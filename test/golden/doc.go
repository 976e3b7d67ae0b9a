// Package golden holds the test that compares each case of testdata/golden with its output.
package golden
