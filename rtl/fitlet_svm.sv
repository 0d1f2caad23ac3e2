// Trains a two-class SVM by SMO in fixed point, with the kernel 2^(-gamma L1).
//
// Use:       write ROWS and FEATURES, command LOAD and stream the rows in; write C, GAMMA_LOG2,
//            EPSILON and LIMIT, command TRAIN and wait for busy_o to fall; command READ and stream
//            alpha and F out. driver/fitlet_svm_driver.h does all this.
// Speed:     an iteration takes (rows + 2) max(2, ceil(features / Lanes)) cycles, and about
//            FracBits + 30 more.
// Reference: Gomes Filho, Raffo, Strum and Wang, "A General-Purpose Dynamically Reconfigurable
//            SVM", 2010.
module fitlet_svm #(
  // Alpha and C are [IntBits.FracBits]. F has GuardBits more, and at most 32 in all.
  parameter  int IntBits        = 6,
  parameter  int FracBits       = 18,
  parameter  int GuardBits      = 4,
  // Inputs are unsigned. Signed ones are given less their least value, which no distance notices.
  parameter  int InputBits      = 19,
  parameter  int InputFracBits  = 18,
  // Features a cycle, each compared with both rows of the pair.
  parameter  int Lanes          = 6,
  parameter  int MaxRows        = 1024,
  parameter  int MaxFeatures    = 132,
  // The rows' memory, in words of Lanes features, and the width of a block RAM that is so deep.
  parameter  int MaxWords       = 8192,
  parameter  int ColumnBits     = 2,
  // Read the rows through the AXI4 port, a word a beat, and keep none on the chip.
  parameter  bit External       = 0,
  // Let the optimiser and the kernel share a region, which is reloaded twice an iteration.
  parameter  bit Reconfigure    = 0,
  parameter  int BitstreamBytes = 109600,
  parameter  int PortBytes      = 4,
  parameter  int PortMHz        = 100,
  parameter  int ClockMHz       = 50,
  localparam int WordBits       = Lanes * InputBits,
  localparam int BeatBits       = External && WordBits > 32 ? 1 << $clog2(WordBits) : 32
) (
  input  logic                clk_i,
  input  logic                rst_ni,  // active low; must span a rising edge
  output logic                busy_o,

  // AXI4-Lite: the registers.
  input  logic                s_axil_awvalid_i,
  output logic                s_axil_awready_o,
  input  logic [5:0]          s_axil_awaddr_i,
  input  logic                s_axil_wvalid_i,
  output logic                s_axil_wready_o,
  input  logic [31:0]         s_axil_wdata_i,
  input  logic [3:0]          s_axil_wstrb_i,
  output logic                s_axil_bvalid_o,
  input  logic                s_axil_bready_i,
  output logic [1:0]          s_axil_bresp_o,
  input  logic                s_axil_arvalid_i,
  output logic                s_axil_arready_o,
  input  logic [5:0]          s_axil_araddr_i,
  output logic                s_axil_rvalid_o,
  input  logic                s_axil_rready_i,
  output logic [31:0]         s_axil_rdata_o,
  output logic [1:0]          s_axil_rresp_o,

  // AXI4-Stream: the training set in, and the result out.
  input  logic                s_axis_tvalid_i,
  output logic                s_axis_tready_o,
  input  logic [31:0]         s_axis_tdata_i,
  output logic                m_axis_tvalid_o,
  input  logic                m_axis_tready_i,
  output logic [31:0]         m_axis_tdata_o,
  output logic                m_axis_tlast_o,

  // AXI4, read only: the rows, if they are External.
  output logic                m_axi_arvalid_o,
  input  logic                m_axi_arready_i,
  output logic [31:0]         m_axi_araddr_o,
  output logic [7:0]          m_axi_arlen_o,
  output logic [2:0]          m_axi_arsize_o,
  output logic [1:0]          m_axi_arburst_o,
  output logic [2:0]          m_axi_arprot_o,
  input  logic                m_axi_rvalid_i,
  output logic                m_axi_rready_o,
  input  logic [BeatBits-1:0] m_axi_rdata_i,
  input  logic [1:0]          m_axi_rresp_i,
  input  logic                m_axi_rlast_i,

  // With Reconfigure: the region is to be loaded now, with the kernel or else the optimiser.
  output logic                reload_o,
  output logic                reload_kernel_o
);
  localparam int AlphaBits   = IntBits + FracBits - 1;
  localparam int FBits       = IntBits + FracBits + GuardBits;
  localparam int RowBits     = $clog2(MaxRows);
  localparam int FeatureBits = $clog2(MaxFeatures + 1);
  localparam int MaxChunks   = MaxFeatures > Lanes ? (MaxFeatures + Lanes - 1) / Lanes : 2;
  localparam int ChunkBits   = $clog2(MaxChunks);
  localparam int Burst       = External ? 16 : 1;
  localparam int AddrBits    = $clog2(MaxRows * MaxChunks + Burst + 1);

  logic rst, load, train, read, loading, training, unloading, load_accepted, load_refused;
  logic converged, at_limit, stalled, overflow, bus_error;

  logic [RowBits:0]       rows;
  logic [FeatureBits-1:0] features;
  logic [AlphaBits-1:0]   c;
  logic [4:0]             gamma_log2;
  logic [FBits-2:0]       epsilon;
  logic [31:0]            limit, base, iterations;
  logic [FBits-1:0]       bias;

  // AXI wants every VALID low from the moment of reset, not from the next edge. ARREADY goes with
  // them, or a master that leaves reset first would lose its read.
  logic bvalid, rvalid, tvalid, arvalid;

  assign {s_axil_bvalid_o, s_axil_rvalid_o, s_axil_arready_o, m_axis_tvalid_o, m_axi_arvalid_o} =
      rst ? '0 : {bvalid, rvalid, !rvalid, tvalid, arvalid};

  assign rst    = !rst_ni;
  assign busy_o = load || train || read || loading || training || unloading;

  fitlet_registers #(
    .RowBits(RowBits), .FeatureBits(FeatureBits), .AlphaBits(AlphaBits), .FBits(FBits),
    .External(External),
    .Format({6'(InputFracBits), 6'(InputBits), 6'(GuardBits), 6'(FracBits), 8'(IntBits)}),
    .Build({20'(MaxFeatures), Reconfigure, External, 10'(Lanes)}),
    .MaxRows(MaxRows), .MaxWords(MaxWords)
  ) u_registers (
    .clk_i, .rst_i(rst),
    .awvalid_i(s_axil_awvalid_i), .awregister_i(s_axil_awaddr_i[5:2]), .wvalid_i(s_axil_wvalid_i),
    .wready_o(s_axil_wready_o), .wdata_i(s_axil_wdata_i), .wstrb_i(s_axil_wstrb_i),
    .bvalid_o(bvalid), .bready_i(s_axil_bready_i), .berror_o(s_axil_bresp_o[1]),
    .arvalid_i(s_axil_arvalid_i), .arregister_i(s_axil_araddr_i[5:2]), .rvalid_o(rvalid),
    .rready_i(s_axil_rready_i), .rdata_o(s_axil_rdata_o),
    .load_o(load), .train_o(train), .read_o(read), .rows_o(rows), .features_o(features), .c_o(c),
    .gamma_log2_o(gamma_log2), .epsilon_o(epsilon), .limit_o(limit), .base_o(base),
    .busy_i(busy_o), .load_accepted_i(load_accepted), .load_refused_i(load_refused),
    .outcome_i({bus_error, overflow, stalled, at_limit, converged}), .iterations_i(iterations),
    .bias_i(bias)
  );
  assign s_axil_awready_o  = s_axil_wready_o;
  assign s_axil_bresp_o[0] = 1'b0;
  assign s_axil_rresp_o    = 2'b00;

  logic [RowBits-1:0]   last_row, load_row;
  logic [ChunkBits-1:0] last_chunk;
  logic [ChunkBits:0]   chunks;
  logic [AddrBits-1:0]  words, load_address;
  logic [WordBits-1:0]  load_word;
  logic                 label_write, word_write;

  fitlet_loader #(
    .Lanes(Lanes), .InputBits(InputBits), .MaxRows(MaxRows), .MaxFeatures(MaxFeatures),
    .MaxWords(MaxWords), .ChunkBits(ChunkBits), .AddrBits(AddrBits), .External(External)
  ) u_loader (
    .clk_i, .rst_i(rst), .start_i(load), .rows_i(rows), .features_i(features), .busy_o(loading),
    .accepted_o(load_accepted), .refused_o(load_refused), .last_row_o(last_row),
    .last_chunk_o(last_chunk), .chunks_o(chunks), .words_o(words), .valid_i(s_axis_tvalid_i),
    .ready_o(s_axis_tready_o), .data_i(s_axis_tdata_i), .label_write_o(label_write),
    .row_o(load_row), .word_write_o(word_write), .address_o(load_address), .word_o(load_word)
  );

  logic [RowBits-1:0]   up, low, result_row;
  logic [AlphaBits-1:0] alpha;
  logic [FBits-1:0]     f;
  logic [WordBits-1:0]  word;
  logic                 fetch, word_valid;

  fitlet_trainer #(
    .IntBits(IntBits), .FracBits(FracBits), .GuardBits(GuardBits), .InputBits(InputBits),
    .InputFracBits(InputFracBits), .Lanes(Lanes), .MaxFeatures(MaxFeatures), .RowBits(RowBits),
    .ChunkBits(ChunkBits), .Reconfigure(Reconfigure), .BitstreamBytes(BitstreamBytes),
    .PortBytes(PortBytes), .PortMHz(PortMHz), .ClockMHz(ClockMHz)
  ) u_trainer (
    .clk_i, .rst_i(rst), .train_i(train), .busy_o(training), .rows_i(rows), .last_row_i(last_row),
    .last_chunk_i(last_chunk), .c_i(c), .gamma_log2_i(gamma_log2), .epsilon_i(epsilon),
    .limit_i(limit), .label_write_i(label_write), .label_row_i(load_row),
    .label_positive_i(s_axis_tdata_i[0]), .fetch_o(fetch), .up_o(up), .low_o(low),
    .word_valid_i(word_valid), .word_i(word), .reload_o, .reload_kernel_o, .converged_o(converged),
    .at_limit_o(at_limit), .stalled_o(stalled), .overflow_o(overflow), .iterations_o(iterations),
    .bias_o(bias), .result_row_i(result_row), .alpha_o(alpha), .f_o(f)
  );

  fitlet_unloader #(.AlphaBits(AlphaBits), .FBits(FBits), .RowBits(RowBits)) u_unloader (
    .clk_i, .rst_i(rst), .start_i(read), .last_row_i(last_row), .busy_o(unloading),
    .row_o(result_row), .alpha_i(alpha), .f_i(f), .valid_o(tvalid),
    .ready_i(m_axis_tready_i), .data_o(m_axis_tdata_o), .last_o(m_axis_tlast_o)
  );

  logic [AddrBits-1:0] request_address;
  logic [7:0]          request_length;
  logic                request_valid, request_ready;

  fitlet_fetcher #(
    .RowBits(RowBits), .ChunkBits(ChunkBits), .AddrBits(AddrBits), .Burst(Burst)
  ) u_fetcher (
    .clk_i, .rst_i(rst), .start_i(fetch), .up_i(up), .low_i(low), .chunks_i(chunks),
    .words_i(words), .valid_o(request_valid), .ready_i(request_ready), .address_o(request_address),
    .length_o(request_length)
  );

  if (External) begin : g_external
    fitlet_axi_reader #(.AddrBits(AddrBits), .WordBits(WordBits), .PortBits(BeatBits)) u_reader (
      .clk_i, .rst_i(rst), .clear_error_i(train), .base_i(base), .request_valid_i(request_valid),
      .request_ready_o(request_ready), .request_address_i(request_address),
      .request_length_i(request_length), .word_valid_o(word_valid), .word_o(word),
      .error_o(bus_error), .arvalid_o(arvalid), .arready_i(m_axi_arready_i),
      .araddr_o(m_axi_araddr_o), .arlen_o(m_axi_arlen_o), .rvalid_i(m_axi_rvalid_i),
      .rdata_i(m_axi_rdata_i[WordBits-1:0]), .rerror_i(m_axi_rresp_i[1]), .rlast_i(m_axi_rlast_i)
    );
  end else begin : g_on_chip
    localparam int MemoryBits = $clog2(MaxWords);

    fitlet_ram #(.Width(WordBits), .Depth(1 << MemoryBits), .ColumnBits(ColumnBits)) u_rows (
      .clk_i, .write_i(word_write), .write_address_i(MemoryBits'(load_address)),
      .write_data_i(load_word), .read_address_i(MemoryBits'(request_address)), .read_data_o(word)
    );
    always_ff @(posedge clk_i) word_valid <= request_valid && !rst;
    assign request_ready = 1'b1;
    assign {bus_error, arvalid, m_axi_araddr_o, m_axi_arlen_o} = '0;
  end

  assign m_axi_arsize_o  = 3'($clog2(BeatBits / 8));
  assign m_axi_arburst_o = 2'b01;   // INCR
  assign m_axi_arprot_o  = 3'b010;  // data, non-secure, unprivileged
  assign m_axi_rready_o  = 1'b1;

  // Byte offsets, a beat's padding, and what only the other kind of memory uses.
  logic unused;
  assign unused = ^{s_axil_awaddr_i[1:0], s_axil_araddr_i[1:0], m_axi_arready_i, m_axi_rvalid_i,
                    m_axi_rdata_i, m_axi_rresp_i, m_axi_rlast_i, base, request_length,
                    request_address, word_write, load_address, load_word};
endmodule
