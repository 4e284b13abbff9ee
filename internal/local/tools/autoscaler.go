package tools

import "github.com/hashicorp/hc-install/product"

// Autoscaler is the Nomad Autoscaler's agent, at the version in tools/go.mod.
var Autoscaler = Tool{
	Name:    "nomad-autoscaler",
	release: "0.5.0",
	product: product.Product{Name: "nomad-autoscaler", BinaryName: func() string { return "nomad-autoscaler" }},
}
