package page

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/testing/testbed"
)

// browser is one tab of a headless Chromium.
type browser struct{ ctx context.Context }

func startBrowser(t *testing.T) browser {
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testbed.Chromium.Path(t)), chromedp.DisableGPU, chromedp.WSURLReadTimeout(testbed.Patience),
		// The browser reaches nothing but loopback, so neither can the page.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
	})
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	require.NoError(t, chromedp.Do(ctx))
	return browser{ctx}
}

func run[T any](t *testing.T, b browser, action chromedp.Action[T]) T {
	t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testbed.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(t, err)
	return result
}

// open loads a server's page. The test fails if the page then throws or breaks its own content policy.
func (b browser) open(t *testing.T, server *testbed.Server) {
	run(t, b, chromedp.Navigate("http://"+server.DebugAddr+"/"))
	run(t, b, chromedp.Evaluate[bool](`window.faults = [];
		for (const kind of ['error', 'unhandledrejection', 'securitypolicyviolation'])
			addEventListener(kind, e => faults.push(kind + ': ' + (e.message ?? e.reason ?? e.violatedDirective)));
		true`))
	t.Cleanup(func() { assert.Empty(t, run(t, b, chromedp.Evaluate[[]string](`faults`))) })
}

// texts returns what each element that a selector finds reads like, on one line.
func (b browser) texts(t *testing.T, selector string) []string {
	return run(t, b, chromedp.Evaluate[[]string](fmt.Sprintf(
		`[...document.querySelectorAll(%q)].filter(e => !e.hidden).map(e => (e.innerText || e.textContent).replace(/\s+/g, ' ').trim())`,
		selector)))
}

// await waits until a selector finds one element for each text, which holds it.
func (b browser) await(t *testing.T, selector string, want ...string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if got := b.texts(t, selector); !slices.EqualFunc(got, want, strings.Contains) {
			return fmt.Errorf("%s reads %.300q, not %q", selector, got, want)
		}
		return nil
	})
}

func (b browser) click(t *testing.T, selector string) {
	t.Helper()
	run(t, b, chromedp.Click(chromedp.CSS(selector)))
}

func (b browser) write(t *testing.T, selector, text string) {
	t.Helper()
	run(t, b, chromedp.Evaluate[bool](fmt.Sprintf(`document.querySelector(%q).select(); true`, selector)))
	run(t, b, chromedp.SendKeys(chromedp.CSS(selector), text))
}
