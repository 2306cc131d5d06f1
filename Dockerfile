# pdfa-spark on the official Spark image. Its entry point stays, so Kubernetes can start drivers and executors.
FROM spark:4.1.2-python3

USER 0
COPY pyproject.toml README.md LICENSE /tmp/source/
COPY pdfa_spark /tmp/source/pdfa_spark
COPY jobs /opt/pdfa-spark/jobs
COPY conf /opt/pdfa-spark/conf

# The image's user has no home folder, where numba would keep its compiled kernels.
ENV NUMBA_CACHE_DIR=/opt/pdfa-spark/kernels

# The image brings pyspark, and a second copy would break it. The .pth file lets plain Python find it.
# hadolint ignore=DL3013
RUN python3 -m pip install --no-cache-dir /tmp/source "pandas>=2.2,<3" \
    && packages="$(python3 -c 'import site; print(site.getsitepackages()[0])')" \
    && ls -d "$SPARK_HOME/python" "$SPARK_HOME"/python/lib/py4j-*.zip > "$packages/spark.pth" \
    && rm -r /tmp/source \
    && install -d -o 185 -g 0 -m 775 "$NUMBA_CACHE_DIR"

USER 185
# The demo checks the installation and compiles the kernels, so that no executor has to.
# numba reads only a cache that it can write, and the container may run as any user.
RUN pdfa-spark demo -o /tmp/demo && rm -r /tmp/demo && chmod -R a+rwX "$NUMBA_CACHE_DIR"

CMD ["pdfa-spark", "--help"]
