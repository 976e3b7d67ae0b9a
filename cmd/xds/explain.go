package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/routeset/xds/internal/analysis/explain"
	"github.com/routeset/xds/internal/term"
	"github.com/routeset/xds/pkg/mesh"
)

func newExplainCommand() *cobra.Command {
	var in input
	var from, pod, method string
	var headers []string
	var gateway bool
	cmd := &cobra.Command{
		Use:   "explain URL",
		Short: "Say what happens to a request, and why",
		Example: `  xds explain -f examples --from shop/front http://web/cart/items
  xds explain --from-pod shop/front-7d9c -X POST -H 'x-tester: yes' http://web.shop/`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("explain takes one URL, such as http://web.shop/cart")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	in.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&from, "from", "",
		"the caller, as NAMESPACE/SERVICE[:REVISION] (default a workload that no rule names, in the namespace of -n)")
	flags.StringVar(&pod, "from-pod", "", "the caller, as NAMESPACE/POD, with all the names and the place that the pod has")
	flags.StringVarP(&method, "method", "X", "GET", "the request's method")
	flags.StringArrayVarP(&headers, "header", "H", nil, "a request header, as 'Name: value'; repeats")
	flags.BoolVar(&gateway, "gateway", false, "send the request to a gateway, from outside the mesh")
	cmd.MarkFlagsMutuallyExclusive("from", "from-pod", "gateway")
	complete(cmd, "method", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
	format := addOutputFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		request := explain.Request{Gateway: gateway, Method: method, URL: args[0]}
		request.Headers, err = explain.ParseHeaders(headers)
		if err != nil {
			return err
		}
		in.assumeGrants()
		model, err := in.model(cmd)
		if err != nil {
			return err
		}
		request.Caller, err = in.caller(model, from, pod)
		if err != nil {
			return err
		}
		if in.fromCluster() {
			request.Endpoints = explain.Complete
		}
		result, err := explain.Explain(model, request)
		if err != nil {
			return err
		}
		return printReport(cmd.OutOrStdout(), format, result)
	}
	return cmd
}

// caller is the workload or the pod, whichever is named.
func (in *input) caller(model *mesh.Model, workload, pod string) (mesh.Caller, error) {
	switch {
	case workload != "":
		return explain.ParseCaller(workload)
	case pod != "":
		namespace, name, _ := strings.Cut(pod, "/")
		if found := model.Pod(mesh.ID{Namespace: namespace, Name: name}); found != nil {
			return model.Caller(found), nil
		}
		return mesh.Caller{}, fmt.Errorf("there is no pod %q; write it as NAMESPACE/POD", pod)
	}
	return explain.Stranger(in.homeNamespace()), nil
}

// assumeGrants lets every RouteSet have the domains that it claims, unless --gateway-allow says who may.
func (in *input) assumeGrants() {
	if len(in.grants) == 0 {
		in.options.Gateway.Grants = []mesh.Grant{{Namespace: "*", Domain: "*"}}
	}
}

// homeNamespace is where a caller is if nothing says otherwise.
func (in *input) homeNamespace() string {
	if len(in.namespaces) == 1 {
		return in.namespaces[0]
	}
	return "default"
}

// printReport writes what explain, test or diff found, as text or as JSON.
func printReport(w io.Writer, format *choice, report interface{ Text(term.Style) string }) error {
	if format.value == "json" {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(report)
	}
	_, err := io.WriteString(w, report.Text(term.For(w)))
	return err
}
