package dockerfile

import (
	"slices"
	"strings"
	"testing"
)

const multiStage = `# syntax=docker/dockerfile:1
ARG RUNTIME=base
FROM nvidia/cuda:12.4.1-devel-ubuntu22.04 AS build
COPY . /src
RUN make

FROM python:3.11 AS Base
RUN apt-get update && \
    # a comment inside the command
    apt-get install -y libgl1

FROM ${RUNTIME} AS app
ARG HOME=/app
WORKDIR $HOME
RUN --mount=type=cache,target=/root/.cache pip install torch
COPY --from=build /src/out ${HOME}/ext/
copy ["main.py", "/app/"]
RUN ["python", "-m", "compileall"]
CMD ["python", "main.py"]

FROM app AS test
RUN pip install pytest
`

const heredocs = `FROM debian
RUN <<EOF
set -e
make install
EOF
RUN cat <<END >/etc/ld.so.conf.d/app.conf
/app/lib
END
COPY <<EOF /app/run.sh
exec app
EOF
RUN <<EOF
#!/usr/bin/python3
EOF
`

const debianLayer = "/bin/sh -c #(nop) ADD file:4e6b in / "

func TestLocate(t *testing.T) {
	for _, c := range []struct {
		name, file string
		history    []string
		want       []int
	}{
		{"BuildKit, a stage in the middle", multiStage, []string{
			debianLayer,
			"RUN /bin/sh -c make # buildkit",
			"RUN /bin/sh -c apt-get update &&     apt-get install -y libgl1 # buildkit",
			"WORKDIR /app",
			"RUN |1 HOME=/app /bin/sh -c pip install torch # buildkit",
			"COPY /src/out /app/ext/ # buildkit",
			"COPY main.py /app/ # buildkit",
			"RUN |1 HOME=/app python -m compileall # buildkit",
		}, []int{7, 7, 8, 14, 15, 16, 17, 18}},
		{"classic builder, the last stage", multiStage, []string{
			debianLayer,
			"/bin/sh -c apt-get update &&     apt-get install -y libgl1",
			"|1 HOME=/app /bin/sh -c pip install torch:5d41402a",
			"/bin/sh -c #(nop) COPY dir:77ab in /app/ext/ ",
			"/bin/sh -c #(nop) COPY file:01cd in /app/ ",
			"python -m compileall",
			"/bin/sh -c pip install pytest",
		}, []int{7, 8, 15, 16, 17, 18, 22}},
		{"kaniko, the first stage", multiStage, []string{debianLayer, "COPY --chown=1:1 . /src", "RUN make"}, []int{3, 4, 5}},
		{"here-documents", heredocs, []string{
			debianLayer,
			"RUN /bin/sh -c set -e\nmake install\n # buildkit",
			"RUN /bin/sh -c cat <<END >/etc/ld.so.conf.d/app.conf\n/app/lib\nEND # buildkit",
			"COPY <<EOF /app/run.sh # buildkit",
			"RUN /bin/sh -c /dev/pipes/EOF # buildkit",
		}, []int{1, 2, 6, 9, 12}},
		{"Buildah, with credentials masked", "FROM a\nCOPY --from=b /out ${APP}/\nRUN --mount=type=cache,target=/c pip install -i https://u:${TOKEN}@pypi x\n", []string{
			debianLayer,
			"/bin/sh -c #(nop) COPY file:959e in ${APP}/ ",
			"/bin/sh -c --mount=type=cache,target=/c pip install -i https://***@pypi x",
		}, []int{1, 2, 3}},
		{"the base has the same step", "FROM app\nCOPY . /app\n", []string{"COPY . /app # buildkit", "COPY . /app # buildkit"}, []int{1, 2}},
		{"a step twice", "FROM app\nRUN make\nRUN make\n", []string{debianLayer, "RUN make", "RUN make"}, []int{1, 2, 3}},
		{"a step edited since", "FROM app\nRUN make\nCOPY a /a\n", []string{debianLayer, "RUN /bin/sh -c cmake", "COPY a /a"}, []int{1, 0, 3}},
		{"only a base", "FROM app\nENV A=b\n", []string{debianLayer, ""}, []int{1, 1}},
		{"another image", multiStage, []string{debianLayer, "RUN npm ci"}, nil},
		{"no history", heredocs, []string{"", ""}, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			file, err := Parse([]byte(c.file))
			if err != nil {
				t.Fatal(err)
			}
			if got := file.Locate(c.history); !slices.Equal(got, c.want) {
				t.Errorf("got lines %v, want %v", got, c.want)
			}
		})
	}
}

func TestParseErrors(t *testing.T) {
	for file, want := range map[string]string{
		"hosts: [a]\n":           "no FROM",
		"FROM a\nRUN <<EOF\nx\n": "line 2: unterminated heredoc",
	} {
		if _, err := Parse([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want %q", file, err, want)
		}
	}
}

func FuzzLocate(f *testing.F) {
	f.Add(multiStage, "RUN /bin/sh -c make # buildkit\x00/bin/sh -c #(nop) COPY dir:77ab in /app/ext/")
	f.Add(heredocs, "COPY <<EOF /app/run.sh # buildkit")
	f.Fuzz(func(t *testing.T, text, history string) {
		file, err := Parse([]byte(text))
		if err != nil {
			return
		}
		previous := 0
		for _, line := range file.Locate(strings.Split(history, "\x00")) {
			if line != 0 && line < previous || line > strings.Count(text, "\n")+1 {
				t.Fatalf("line %d follows line %d", line, previous)
			}
			previous = max(previous, line)
		}
	})
}
