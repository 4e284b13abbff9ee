// Package devtools lists the programs that only the tests and the linter need.
package devtools

import "github.com/simfleet/simfleet/internal/local/tools"

// All are the programs that cmd/get-tools can fetch beside Nomad and Consul.
var All = []tools.Tool{
	{Name: "weed", Conda: "seaweedfs=4.18"},
	{Name: "moto_server", Conda: "moto=5", Needs: []string{"flask", "flask-cors"}},
	// The launcher in conda-forge's cfn-lint 1.x imports a module that the package lacks.
	{Name: "cfn-lint", Conda: "cfn-lint=1.47.1", Needs: []string{"python=3.12"}, PythonMain: "cfnlint.runner"},
	{Name: "prometheus", Conda: "prometheus=2.34"},
	{Name: "golangci-lint", Conda: "golangci-lint=2.12.2", Module: "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2"},
}
