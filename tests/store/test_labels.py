def test_a_librarys_name_is_no_label(db):
    with db.recorder(synthetic=True) as run:
        for name in ("fbgemm_gpu::permute_2D_data", "deep_gemm::transpose", "deep_gemm::fp8_gemm", "volta_sgemm_nt"):
            run.kernel(name)
    labelled = {row["kernel"] for row in db.query("kernel_labels") if row["label"] == "gemm"}
    assert labelled == {"deep_gemm::fp8_gemm", "volta_sgemm_nt"}
