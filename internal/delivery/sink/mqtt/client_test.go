package mqtt

import (
	"context"
	"net"
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
)

type untunedSocket struct{ net.Conn }

func (untunedSocket) AcknowledgeNow() {}

func testClient() *Client {
	return NewClient(Options{
		ClientID: "test", KeepAlive: time.Minute, Timeout: time.Minute,
		Dial: func(ctx context.Context, address string) (Socket, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			return untunedSocket{conn}, err
		},
	})
}

func loginAt(address string) Login { return Login{URL: &url.URL{Scheme: "mqtt", Host: address}} }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBacklogOutlastsMessageIDs(t *testing.T) {
	t.Parallel()
	const batches, batch = 5, 400
	broker := sinktest.StartBroker(t)
	subscriber := broker.Subscribe("gw")
	s, err := testClient().Connect(t.Context(), loginAt(broker.Addr))
	check(t, err)
	defer s.Close()
	s.mu.Lock()
	s.firstID = 65000
	s.mu.Unlock()

	for b := range batches {
		messages := make([]Message, batch)
		for i := range messages {
			messages[i] = Message{Topic: "gw", Payload: []byte(strconv.Itoa(b*batch + i))}
		}
		taken, err := s.Publish(t.Context(), messages)
		if taken != batch || err != nil {
			t.Fatalf("took %d, with %v", taken, err)
		}
	}
	sinktest.Until(t, "the messages", func() bool { return len(subscriber.Messages()) >= batches*batch })
	for i, m := range subscriber.Messages() {
		if m.Payload != strconv.Itoa(i) {
			t.Fatalf("message %d is %s", i, m.Payload)
		}
	}
}
