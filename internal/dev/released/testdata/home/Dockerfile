FROM debian
COPY cuda /usr/local/cuda
COPY app /app
