package agents

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"time"
)

// Ports come from below the range that the kernel gives to outgoing
// connections, so that none is taken while its service is down.
const firstPort, lastPort = 10000, 32000

const portFreeTimeout = time.Second

// handedOut holds the ports that FreePorts has returned, bound by now or not.
var handedOut sync.Map

// FreePorts returns n loopback ports that nothing listens on. It never returns
// the same port twice in one process.
func FreePorts(n int) ([]int, error) {
	ports := make([]int, 0, n)
	for _, offset := range rand.Perm(lastPort - firstPort) {
		if len(ports) == n {
			return ports, nil
		}
		port := firstPort + offset
		if _, taken := handedOut.LoadOrStore(port, true); !taken && checkPort(port) == nil {
			ports = append(ports, port)
		}
	}
	return nil, fmt.Errorf("fewer than %d loopback ports are free between %d and %d", n, firstPort, lastPort)
}

// AwaitPorts fails if one of the loopback ports is still bound after portFreeTimeout.
// It waits because a port can stay bound for a moment after its owner has ended, or
// after FreePorts has tested it.
func AwaitPorts(ports ...int) error {
	deadline := time.Now().Add(portFreeTimeout)
	for _, port := range ports {
		for err := checkPort(port); err != nil; err = checkPort(port) {
			if time.Now().After(deadline) {
				return fmt.Errorf("port %d is not free: %w", port, err)
			}
			time.Sleep(pollInterval)
		}
	}
	return nil
}

func checkPort(port int) error {
	listener, err := net.Listen("tcp", hostPort(port))
	if err != nil {
		return err
	}
	return listener.Close()
}

// URL returns the address of an HTTP server on a loopback port.
func URL(port int) string { return "http://" + hostPort(port) }

func hostPort(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
