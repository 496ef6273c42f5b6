package bench

import (
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"strings"
	"time"
)

const roundTrip = 50 * time.Millisecond

// delayed passes a connection on with half a round trip in each direction, and no limit on what is under way.
func delayed(conn net.Conn) net.Conn {
	near, far := net.Pipe()
	go copyLate(far, conn)
	go copyLate(conn, far)
	return near
}

func copyLate(to io.WriteCloser, from io.Reader) {
	type packet struct {
		due  time.Time
		data []byte
	}
	underWay := make(chan packet, 4096)
	go func() {
		defer close(underWay)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			underWay <- packet{time.Now().Add(roundTrip / 2), append([]byte{}, buffer[:n]...)}
		}
	}()
	defer to.Close()
	for p := range underWay {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // The other direction ends the connection.
	}
}

// relayVariable makes this program a relay, so that it can run on the lab's bastion. It lists the hosts' SSH addresses.
const relayVariable = "SHIFTCTL_BENCH_RELAY"

// relay prints a port on loopback for each address, and serves until its input ends.
func relay(addresses string) {
	for address := range strings.FieldsSeq(addresses) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(listener.Addr().(*net.TCPAddr).Port)
		go serve(listener, func(client net.Conn) {
			host, err := net.Dial("tcp", address)
			if err != nil {
				client.Close()
				return
			}
			go copyLate(host, client)
			copyLate(client, host)
		})
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func serve(listener net.Listener, handle func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go handle(conn)
	}
}
