package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routeset/xds/internal/testing/testbed"
)

func TestDiffCommand(t *testing.T) {
	const a, b = "{matches: [{path: {exact: /a}}], respond: {status: 201}}", "{matches: [{path: {exact: /b}}], respond: {status: 202}}"
	side := func(routes string) string {
		return folderOf(t, "web.yaml", testbed.RouteSetYAML("shop/web", "routes: ["+routes+"]"))
	}
	old, reordered := side(a+","+b), side(b+","+a)
	assert.Contains(t, expectXDS(t, 0, "diff", old, reordered), "reordered, which changes nothing")
	assert.Contains(t, expectXDS(t, 1, "diff", "-o", "json", old, side(a)), `"url": "http://web.shop/b"`)
	assert.Contains(t, expectXDS(t, 1, "diff", "--xds", old, reordered), "--- old/virtualHosts/mesh/web.shop:80\n")
	assert.Contains(t, expectXDS(t, 0, "diff", "--xds", old, old), "No change")
	assert.Contains(t, expectXDS(t, 1, "diff", old, folderOf(t)), "shop/web: removed")
	assert.Contains(t, expectXDS(t, 0, "diff", "--apply", old, folderOf(t)), "No change")
	assert.Contains(t, expectXDS(t, 2, "diff", old, side("{timeout: 1}")), "web.yaml:6:")
	assert.Contains(t, expectXDS(t, 2, "diff", old, "absent"), "absent")
	assert.Contains(t, expectXDS(t, 2, "diff", "-", "-"), "one side")
}
