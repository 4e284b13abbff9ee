package web_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/web"
	"github.com/simfleet/simfleet/internal/support/stylesheet"
)

func TestEveryStylesheetIsServedAndTheSharedOneComesFirst(t *testing.T) {
	mux := http.NewServeMux()
	web.Register(mux)
	get := func(path string) *httptest.ResponseRecorder {
		answer := httptest.NewRecorder()
		mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
		require.Equal(t, http.StatusOK, answer.Code, path)
		return answer
	}

	links := regexp.MustCompile(`rel="stylesheet" href="(.*?)"`).FindAllStringSubmatch(get("/").Body.String(), -1)
	require.NotEmpty(t, links)
	assert.Equal(t, stylesheet.Base, get(links[0][1]).Body.String())
	for _, link := range links {
		assert.Contains(t, get(link[1]).Header().Get("Content-Type"), "text/css", link[1])
	}
}
